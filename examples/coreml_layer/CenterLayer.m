// The shell that Core ML calls. It has never been compiled: all the logic is in layer.c, which is
// tested. Build it with ARC.
#import <CoreML/CoreML.h>

#include "layer.h"

static BOOL fail(NSError **error, NSInteger code, const char *message)
{
    if (error)
        *error = [NSError errorWithDomain:@"CenterLayer"
                                     code:code
                                 userInfo:@{NSLocalizedDescriptionKey : @(message)}];
    return NO;
}

// Shapes are sequence, batch, channels, height and width.
static BOOL is_planar(MLMultiArray *array)
{
    NSInteger width = array.shape[4].integerValue, height = array.shape[3].integerValue;
    return array.dataType == MLMultiArrayDataTypeFloat32 && array.strides[4].integerValue == 1 &&
           array.strides[3].integerValue == width && array.strides[2].integerValue == width * height;
}

@interface CenterLayer : NSObject <MLCustomLayer>
@end

@implementation CenterLayer {
    center_layer _layer;
    size_t _channels;
}

- (instancetype)initWithParameterDictionary:(NSDictionary<NSString *, id> *)parameters
                                      error:(NSError **)error
{
    return [super init];
}

- (void)dealloc
{
    center_layer_destroy(&_layer);
}

- (BOOL)setWeightData:(NSArray<NSData *> *)weights error:(NSError **)error
{
    return YES;
}

- (NSArray<NSArray<NSNumber *> *> *)outputShapesForInputShapes:
                                        (NSArray<NSArray<NSNumber *> *> *)shapes
                                                         error:(NSError **)error
{
    NSArray<NSNumber *> *shape = shapes[0];
    if (shape.count != 5 || shape[0].integerValue > 1 || shape[1].integerValue > 1) {
        fail(error, SEAM_ERROR_UNSUPPORTED, "the layer takes one item of rank 5");
        return nil;
    }
    _channels = shape[2].unsignedIntegerValue;
    return shapes;
}

- (BOOL)evaluateOnCPUWithInputs:(NSArray<MLMultiArray *> *)inputs
                        outputs:(NSArray<MLMultiArray *> *)outputs
                          error:(NSError **)error
{
    if (!is_planar(inputs[0]) || !is_planar(outputs[0]))
        return fail(error, SEAM_ERROR_UNSUPPORTED, "the layer takes planes of floats with no gaps");
    center_layer_evaluate(inputs[0].dataPointer, outputs[0].dataPointer,
                          (size_t)inputs[0].count / _channels, _channels);
    return YES;
}

- (BOOL)encodeToCommandBuffer:(id<MTLCommandBuffer>)commandBuffer
                       inputs:(NSArray<id<MTLTexture>> *)inputs
                      outputs:(NSArray<id<MTLTexture>> *)outputs
                        error:(NSError **)error
{
    seam_status status = center_layer_encode(&_layer, commandBuffer.device, commandBuffer,
                                             inputs[0], outputs[0], _channels);
    return status == SEAM_OK || fail(error, status, seam_last_error());
}

@end
